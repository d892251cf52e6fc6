"""The vocabulary of laws, and one folder for each function. `catalogue` lists them."""
