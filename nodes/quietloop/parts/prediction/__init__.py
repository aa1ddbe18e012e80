"""What the sensor, the controller and the actuator of a predictive loop share. See `controllers/predictive.py`."""
