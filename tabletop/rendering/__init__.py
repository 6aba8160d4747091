"""Pictures of the table, and the render modes."""
