"""Keras architectures, their training and the shipped weights. Nothing else imports TensorFlow."""
