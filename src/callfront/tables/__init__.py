"""Tasks given as tables: best lists, the information frontier, trees and prices."""
