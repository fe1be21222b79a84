"""Tables, their cells, and formulas: everything that reads or writes what users type."""
