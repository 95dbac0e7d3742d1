apiVersion: v2
name: pcqa
description: Perceptual quality scores for compressed point clouds, over gRPC
version: 0.2.0
appVersion: 0.1.0
# For gRPC probes.
kubeVersion: ">=1.27.0-0"
