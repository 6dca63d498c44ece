"""What a kubelet would do, with processes in place of containers: no image, user, limit or network of a pod's own.

Each volume is a folder, whose path takes the place of its mount in commands and variables. Port 8080 is a free port on
loopback, and so is the board's Service.
"""

import base64
import http.client
import os
import re
import shutil
import signal
import subprocess
import threading
import urllib.error
from contextlib import closing, suppress

import psutil

from tests.support.process import BOTBOARD, free_port, wait_until


class Node:
    def __init__(self, cluster, folder, tools):
        """`tools` are the folders that stand for what the images have."""
        self.cluster, self.folder, self.port = cluster, folder, free_port()
        self.path = os.pathsep.join([*map(str, tools), str(BOTBOARD.parent), os.defpath])
        self.pods, self.failures = {}, []
        self._is_closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()

    def _watch(self):
        while not self._is_closed.wait(0.3):
            for manifest in self.cluster.call("GET", "pods")["items"]:
                uid = manifest["metadata"]["uid"]
                if uid not in self.pods:
                    self.pods[uid] = Pod(self, manifest)
                if manifest["metadata"].get("deletionTimestamp"):
                    self.pods[uid].is_deleted.set()

    def latest(self, name):
        return next(pod for pod in reversed(list(self.pods.values())) if pod.name == name)

    def close(self):
        self._is_closed.set()
        self._watcher.join()
        for pod in self.pods.values():
            pod.grace = 0
            pod.is_deleted.set()
        for pod in self.pods.values():
            pod.thread.join()
        assert not self.failures


class Pod:
    def __init__(self, node, manifest):
        self._node, self._call, self._spec = node, node.cluster.call, manifest["spec"]
        self.name, self._uid = manifest["metadata"]["name"], manifest["metadata"]["uid"]
        self._folder = node.folder / self._uid
        self._folder.mkdir(parents=True)
        self.grace, self.exit_code = self._spec["terminationGracePeriodSeconds"], None
        self.is_deleted, self._started = threading.Event(), []
        self.thread = threading.Thread(target=self._live)
        self.thread.start()

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def volume(self, name):
        """A claim that is deleted and made anew is another folder."""
        volume = next(own for own in self._spec["volumes"] if own["name"] == name)
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        kept = claim and self._node.folder / self._call("GET", f"persistentvolumeclaims/{claim}")["metadata"]["uid"]
        folder = kept or self._folder / name
        folder.mkdir(exist_ok=True)
        return folder

    def _live(self):
        try:
            # Only a pod that is on a node is given its grace period.
            self._call("POST", f"pods/{self.name}/binding", {"metadata": {"name": self.name}, "target": {"name": "n"}})
            self._run()
        except Exception as error:
            self._node.failures.append((self.name, error, self.log))
        finally:
            self._kill_the_rest()
        with suppress(urllib.error.HTTPError):
            self._call("DELETE", f"pods/{self.name}", {"gracePeriodSeconds": 0, "preconditions": {"uid": self._uid}})

    def _run(self):
        for container in self._spec.get("initContainers", ()):
            process = self._start(container, container["command"])
            assert container.get("restartPolicy") == "Always" or process.wait(60) == 0
        (container,) = self._spec["containers"]
        main = self._start(container, container["command"])
        probes = [container[kind] for kind in ("startupProbe", "livenessProbe", "readinessProbe") if kind in container]
        wait_until(lambda: self.is_deleted.is_set() or all(self._passes(container, own) for own in probes), 120, 0.3)
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        with suppress(urllib.error.HTTPError):
            self._call("PATCH", f"pods/{self.name}/status", {"status": ready})
        self.is_deleted.wait()
        for process in reversed(self._started) if self.grace else ():
            process.terminate()
            process.wait(self.grace)
        self.exit_code = main.returncode

    def _passes(self, container, probe):
        if "exec" in probe:
            return self._start(container, probe["exec"]["command"]).wait() == 0
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", self._node.port)) as connection:
            connection.request("GET", probe["httpGet"]["path"])
            return connection.getresponse().status == 200
        return False

    def _start(self, container, command):
        mounts = {own["mountPath"]: str(self.volume(own["name"])) for own in container.get("volumeMounts", ())}

        def local(text):
            # The tests' own files are under /tmp too.
            text = re.sub(r"(?<![\w/])/(?:data|home/botboard|tmp$)", lambda found: mounts[found[0]], text)
            return re.sub(r"^0\.0\.0\.0$|(?<=^http://)[\w-]+(?=:8080)", "127.0.0.1", text).replace(":8080", f":{port}")

        port = self._node.port
        variables = {"PATH": self._node.path, "HOME": str(self._folder)}
        for source in container.get("envFrom", ()):
            variables |= self._secret(source["secretRef"]["name"])
        for own in container.get("env", ()):
            variables[own["name"]] = local(own["value"]) if "value" in own else self._value(container, own["valueFrom"])
        words = [str(port) if word == "8080" else local(word) for word in command]
        with (self._folder / "log").open("a") as log:
            words[0] = shutil.which(words[0], path=self._node.path)
            self._started.append(subprocess.Popen(words, env=variables, cwd=self._folder, stdout=log, stderr=log))
        return self._started[-1]

    def _value(self, container, source):
        match source:
            case {"secretKeyRef": {"name": name, "key": key}}:
                return self._secret(name)[key]
            case {"fieldRef": {"fieldPath": "metadata.name"}}:
                return self.name
            case {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}:
                return str(int(container["resources"]["limits"]["memory"].removesuffix("Gi")) * 1024)
        raise AssertionError(source)

    def _secret(self, name):
        data = self._call("GET", f"secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _kill_the_rest(self):
        """As when a container ends. They are the descendants of what this pod started."""
        for started in self._started:
            if started.poll() is None:
                parent = psutil.Process(started.pid)
                for process in (*parent.children(recursive=True), parent)[::-1]:
                    with suppress(psutil.NoSuchProcess):
                        process.send_signal(signal.SIGKILL)
                started.wait()
