"""What the models and representations of atoms share: `labels` leads in, and `model` leads out."""
