"""The bundled schedulers. They see the model and the interface, never the engine."""
