"""Networks that turn inputs into features. Each has ``dim``, the length of a feature."""
