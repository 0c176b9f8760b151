"""Arrays of predictions and accuracies to tables."""
