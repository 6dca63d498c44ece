"""A real control plane on loopback: etcd, the API server and the controller manager. It has no scheduler or node."""

import json
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress

from tests.support.process import ROOT, environment, free_port, program, run, wait_until

CHART = ROOT / "scripts/deploy/chart"
NAMESPACE = "bots"
TOKEN = "a-made-up-token"
CONTROLLERS = "statefulset,serviceaccount,garbagecollector,horizontalpodautoscaling"


class Cluster:
    def __init__(self, home):
        home.mkdir()
        self.home, self.url, self._processes = home, f"https://127.0.0.1:{free_port()}", []
        self._config = home / "kubeconfig"

    def start(self):
        home, store, peers = self.home, f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        subject = ("-subj", "/CN=cluster", "-addext", "subjectAltName=IP:127.0.0.1")
        run(
            home, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", *subject
        )
        (home / "tokens").write_text(f"{TOKEN},admin,1,system:masters\n")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "own", "cluster": {"server": self.url, "certificate-authority": f"{home}/cert"}}],
            "users": [{"name": "own", "user": {"token": TOKEN}}],
            "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own", "namespace": NAMESPACE}}],
            "current-context": "own",
        }
        self._config.write_text(json.dumps(config))
        secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=home / "cert"))
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), secure)
        self._start(
            "etcd",
            f"""--data-dir=etcd --unsafe-no-fsync --listen-client-urls={store} --advertise-client-urls={store}
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}""",
        )
        self._start(
            "kube-apiserver",
            f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={self.url.rpartition(":")[2]} --endpoint-reconciler-type=none --tls-cert-file=cert
            --tls-private-key-file=key --token-auth-file=tokens --authorization-mode=RBAC
            --service-account-issuer={self.url} --service-account-key-file=key --service-account-signing-key-file=key
            --service-cluster-ip-range=192.0.2.0/24 --disable-admission-plugins=StorageObjectInUseProtection""",
        )
        wait_until(lambda: self._answers("/readyz"), 120, 0.3)
        self._start(
            "kube-controller-manager",
            f"""--kubeconfig={self._config} --secure-port=0 --leader-elect=false --controllers={CONTROLLERS}
            --horizontal-pod-autoscaler-sync-period=1s""",
        )
        # The API server then refuses a pod that could be root, gain privileges or keep a capability.
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
        wait_until(lambda: self._answers("serviceaccounts/default"), 60, 0.3)
        return self

    def _start(self, name, flags):
        with (self.home / f"{name}.log").open("w") as log:
            command, variables = [program(name), *flags.split()], environment(self.home)
            self._processes.append(subprocess.Popen(command, cwd=self.home, env=variables, stdout=log, stderr=log))

    def _answers(self, path):
        for process in self._processes:
            assert process.poll() is None, [log.read_text()[-2000:] for log in self.home.glob("*.log")]
        with suppress(OSError):
            return self.call("GET", path)

    def call(self, method, path, body=None):
        """A path with no slash in front is in the namespace."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            self.url + (path if path.startswith("/") else f"/api/v1/namespaces/{NAMESPACE}/{path}"),
            body and json.dumps(body).encode(),
            {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind},
            method=method,
        )
        with self._opener.open(request, timeout=30) as reply:
            return json.load(reply) if "json" in reply.headers["Content-Type"] else reply.read()

    def run(self, name, *words, stdin=""):
        """helm or kubectl."""
        done = run(self.home, program(name), *words, stdin=stdin, timeout=150, KUBECONFIG=str(self._config))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def install(self, release, values, *flags):
        return self.run(
            "helm", "upgrade", "--install", release, CHART, "--values", "-", *flags, stdin=json.dumps(values)
        )

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
