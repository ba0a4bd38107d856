"""Linear algebra over finite fields, and the search that banks and codes share."""
