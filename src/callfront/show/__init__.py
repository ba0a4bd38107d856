"""How results are shown. Each has one view, of which its text, page, figures and CSV tables are renderings."""
