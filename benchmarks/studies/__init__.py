"""Long studies of accuracy and coverage."""
