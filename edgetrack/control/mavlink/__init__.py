"""edgetrack as a MAVLink tracking camera, which can also steer a gimbal. Its modules need pymavlink."""
