"""The laws as pytest items, on one machine or several."""
