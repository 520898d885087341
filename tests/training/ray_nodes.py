"""Starts a Ray cluster of two nodes on loopback, prints its address, and ends it when its input closes."""

import os
import sys
import tempfile
from unittest import mock

# Without the first, Ray swaps 127.0.0.1 for the address that it would use to reach a public DNS server.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

from ray._private.node import Node
from ray.cluster_utils import Cluster

NODE = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}

# Even without a dashboard and with usage statistics off, the head's API server asks the cloud providers'
# metadata addresses where it runs. Tasks do not need that server.
with (
    mock.patch.object(Node, "start_api_server"),
    tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
):
    os.environ["RAY_TMPDIR"] = folder  # so that a developer's own cluster keeps its address file
    cluster = Cluster()
    try:
        cluster.add_node(**NODE, no_monitor=True)
        cluster.add_node(**NODE)
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
