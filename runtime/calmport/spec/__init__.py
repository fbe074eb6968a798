"""What a model is: inputs, features, additive terms, an output and its calibration."""
