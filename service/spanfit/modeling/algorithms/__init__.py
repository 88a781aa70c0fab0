"""The learners as a spec names them: options, size checks and encoders."""
