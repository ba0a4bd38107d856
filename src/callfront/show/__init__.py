"""Results as pages, figures and spreadsheets, all made from one view of each."""
