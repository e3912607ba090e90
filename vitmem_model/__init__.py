"""Training, evaluating and running memorability models."""
