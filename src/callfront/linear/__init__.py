"""Linear banks and codes over finite fields."""
