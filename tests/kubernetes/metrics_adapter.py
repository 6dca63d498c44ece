"""In place of Prometheus and its adapter: serves the board's gauges to the cluster as external metrics."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client.parser import text_string_to_metric_families

from tests.kubernetes.cluster import NAMESPACE

GROUP = "external.metrics.k8s.io"


@contextmanager
def serving(cluster, scrape):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            if path == f"/apis/{GROUP}/v1beta1":
                reply = {"kind": "APIResourceList", "groupVersion": f"{GROUP}/v1beta1", "resources": []}
            else:
                found = [own for own in text_string_to_metric_families(scrape()) if path.endswith(f"/{own.name}")]
                items = [{"metricName": own.name, "value": f"{own.samples[0].value:.0f}"} for own in found]
                reply = {"kind": "ExternalMetricValueList", "apiVersion": f"{GROUP}/v1beta1", "items": items}
            self.send_response(200 if path.startswith(f"/apis/{GROUP}") else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    secure.load_cert_chain(cluster.home / "cert", cluster.home / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = secure.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            service = {"metadata": {"name": "adapter"}, "spec": {"type": "ExternalName", "externalName": "localhost"}}
            cluster.call("POST", "services", service)
            spec = {"group": GROUP, "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
            spec |= {"service": {"name": "adapter", "namespace": NAMESPACE, "port": server.server_port}}
            registration = {"metadata": {"name": f"v1beta1.{GROUP}"}, "spec": spec | {"insecureSkipTLSVerify": True}}
            cluster.call("POST", "/apis/apiregistration.k8s.io/v1/apiservices", registration)
            yield
        finally:
            server.shutdown()
