"""Drop-in instrumentation for web apps, job queues and tests."""
