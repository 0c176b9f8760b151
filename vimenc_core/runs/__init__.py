"""The fits that a book needs, and how they are run and stored."""
