"""Memory experiments: from their trials to scores, and from scores to matched sets of stimuli."""
