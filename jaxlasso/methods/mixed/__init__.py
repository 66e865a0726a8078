"""Mixed models: ``y = a + b f(c) + noise``, where a, b and c depend on a subject's parameters."""
