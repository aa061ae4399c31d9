"""Times tuned models of many kinds against OpenVINO and ONNX Runtime, for `make survey`."""
