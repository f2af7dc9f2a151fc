"""How tensors are computed: devices, number types and fused layers."""
