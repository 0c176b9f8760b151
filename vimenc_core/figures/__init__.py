"""Tables to matplotlib figures."""
