"""The result of training: look-up, neighbours, new words and exports."""
