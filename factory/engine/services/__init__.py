"""What runs beside the jobs for as long as the engine does. Each module here has `async def serve(engine)`."""
