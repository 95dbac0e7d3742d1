"""Helm installs the chart on a real API server, and its pod runs as it was rendered."""

import functools
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from fixtures.cluster import CHART, Namespace, start_cluster
from fixtures.commands import DEPLOY, require_tools, run_command
from fixtures.pod import Pod
from support.certificates import Authority
from support.models import write_model
from support.programs import ROOT
from support.server import wait_until

pytestmark = pytest.mark.slow

FIRST_RELEASE = "b2b5c2f"
# Helm 3 has only client-side apply.
APPLY_MODES = pytest.mark.parametrize("apply_mode", ["--server-side=true", "--server-side=false"])

VARIANTS = {
    "default": [],
    "insecure": ["--set=allowInsecure=true"],
    "own secrets": ["--set=tls.existingSecret=a,token.existingSecret=b,clientCaSecret=c"],
    "cpu": ["--set=autoscaling.enabled=true"],
    "work": ["--set=autoscaling.enabled=true,autoscaling.metric=work"],
    "bare": ["--set=networkPolicy.enabled=false,disruptionBudget.enabled=false"],
    "gpu": ["--set=gpu.enabled=true,runtimeClassName=nvidia"],
    "outside callers": [
        "--set=service.type=LoadBalancer,service.externalTrafficPolicy=Local",
        "--set=service.loadBalancerSourceRanges={192.0.2.0/24}",
    ],
    "placed": [
        "--set=service.type=LoadBalancer,service.port=443,service.annotations.a=b,podLabels.a=b",
        "--set=podAnnotations.a=b,nodeSelector.a=b,tolerations[0].operator=Exists",
        "--set=image.pullSecrets[0].name=a,models.configMap.name=a,resources.requests.cpu=1",
        "--set=networkPolicy.egress[0].ports[0].port=53,disruptionBudget.maxUnavailable=25%",
    ],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_tools("helm", "kubectl", "kube-apiserver", "etcd", "openssl")
    with start_cluster(tmp_path_factory.mktemp("cluster")) as config:
        yield config


@pytest.fixture
def namespace(cluster):
    return Namespace(cluster)


@pytest.fixture
def create_pod(namespace, image, tmp_path):
    require_tools("ip", "nsenter")
    return functools.partial(Pod, namespace, image, tmp_path)


def parse_variables(notes):
    return dict(re.findall(r"^ +(PCQA_\w+)=(.*)$", notes, re.MULTILINE))


@pytest.mark.parametrize("flags", VARIANTS.values(), ids=VARIANTS)
def test_the_api_server_accepts(namespace, flags):
    rendered = namespace.run_helm("template", "pcqa", CHART, *flags)
    create_strict = ["create", "--filename=-", "--validate=strict", "--warnings-as-errors"]
    namespace.run_kubectl(*create_strict, input=rendered)
    runtime_class = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "nvidia"}
    runtime_class["metadata"] = {"name": "nvidia"}
    namespace.run_kubectl("apply", "--filename=-", input=json.dumps(runtime_class))
    # Pod Security judges pods, and there is no controller to make one.
    pod = namespace.get_object("deployment", "pcqa")["spec"]["template"]
    pod["metadata"]["name"] = "one"
    namespace.run_kubectl(
        *create_strict, input=json.dumps(pod | {"apiVersion": "v1", "kind": "Pod"})
    )
    for service in namespace.get_object("services")["items"]:
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()


def test_service_monitor_selects_one_port_and_rules_are_installed(namespace):
    kinds = ["--filename", Path(__file__).with_name("operator-kinds.yaml")]
    namespace.run_kubectl("apply", *kinds)
    namespace.run_kubectl("wait", "--for=condition=Established", *kinds)
    namespace.upgrade_release(
        "--set=monitoring.serviceMonitor=true,monitoring.labels.release=mine",
        f"--set-file=monitoring.rules={DEPLOY}/monitoring/alerts.yaml",
    )
    (monitor,) = namespace.get_object("servicemonitors", "--selector=release=mine")["items"]
    selector = ",".join(map("=".join, monitor["spec"]["selector"]["matchLabels"].items()))
    services = namespace.get_object("services", "--selector", selector)["items"]
    ports = [port["name"] for service in services for port in service["spec"]["ports"]]
    assert ports.count(monitor["spec"]["endpoints"][0]["port"]) == 1
    (rules,) = namespace.get_object("prometheusrules", "--selector=release=mine")["items"]
    assert "{{ $labels.job }}" in rules["spec"]["groups"][0]["rules"][0]["annotations"]["summary"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("token.enabled=false", "would not be authenticated"),
        ("allowInsecure=true,clientCaSecret=a", "would not be used"),
        ("clientCASecret=a", "clientCASecret"),
        ("resources.limits.memory=null", "memory"),
    ],
)
def test_unsafe_values_are_refused(values, message):
    require_tools("helm")
    assert message in run_command("helm", "template", CHART, "--set", values, status=1)


def test_empty_peer_lists_deny_all_ingress(namespace):
    namespace.upgrade_release("--set-json=networkPolicy.callers=[],networkPolicy.scrapers=[]")
    policy = namespace.get_object("networkpolicy", "pcqa")["spec"]
    assert "Ingress" in policy["policyTypes"] and "ingress" not in policy


def read_secrets(namespace):
    names = ("ca", "tls", "tokens", "client")
    return {name: namespace.get_files("secret", f"pcqa-{name}") for name in names}


def patch_secret(namespace, name, **contents):
    patch = json.dumps({"stringData": contents})
    namespace.run_kubectl("patch", "secret", f"pcqa-{name}", "--patch", patch)


def assert_only_token(namespace, token):
    secrets = read_secrets(namespace)
    assert (secrets["tokens"]["tokens"], secrets["client"]["token"]) == (token, token)


@APPLY_MODES
def test_rollback_after_a_rotation_leaves_only_the_new_token(namespace, apply_mode):
    namespace.upgrade_release(apply_mode)
    before = read_secrets(namespace)
    patch_secret(namespace, "tokens", tokens=before["tokens"]["tokens"].decode() + "\nsecond")
    namespace.upgrade_release(apply_mode)
    patch_secret(namespace, "tokens", tokens="second")
    namespace.upgrade_release(apply_mode, "--set=replicas=3")
    assert "kind: Secret" not in namespace.run_helm("get", "all", "pcqa")
    for revision in (2, 1):
        namespace.run_helm("rollback", "pcqa", revision)
        assert_only_token(namespace, b"second")
    namespace.run_helm("uninstall", "pcqa")
    assert_only_token(namespace, b"second")
    after = read_secrets(namespace)
    assert (after["ca"], after["tls"]) == (before["ca"], before["tls"])


@pytest.fixture
def first_chart(tmp_path):
    archive = ["git", "archive", f"--output={tmp_path}/chart.tar", FIRST_RELEASE, "deploy/helm"]
    if subprocess.run(archive, cwd=ROOT).returncode:
        pytest.skip(f"needs the commit {FIRST_RELEASE}")
    run_command("tar", "xf", "chart.tar", cwd=tmp_path)
    return tmp_path / "deploy/helm/pcqa"


def find_delete_command(text):
    """Returns kubectl's arguments."""
    return shlex.split(re.search(r"kubectl (delete secret .*)", text)[1])


@APPLY_MODES
@pytest.mark.parametrize("instructions", ["docs", "notes"])
def test_upgrade_from_the_first_chart_keeps_its_credentials_and_retires_its_revisions(
    namespace, first_chart, apply_mode, instructions
):
    for _ in range(2):
        namespace.run_helm("upgrade", "--install", "pcqa", first_chart, apply_mode)
    before = read_secrets(namespace)
    notes = namespace.upgrade_release(apply_mode, "--reuse-values")
    assert read_secrets(namespace) == before
    text = notes if instructions == "notes" else (ROOT / "docs/kubernetes.md").read_text()
    namespace.run_kubectl(*find_delete_command(text))

    assert "WARNING" not in namespace.upgrade_release(apply_mode, "--reuse-values")
    assert read_secrets(namespace) == before
    patch_secret(namespace, "tokens", tokens="second")
    patch_secret(namespace, "client", token="second")
    for revision in (1, 2):
        assert f"no {revision} version" in namespace.run_helm(
            "rollback", "pcqa", revision, status=1
        )
    namespace.run_helm("rollback", "pcqa", 3)
    assert_only_token(namespace, b"second")


def test_offline_render_is_repeatable_and_has_secrets_only_on_request(namespace):
    render = functools.partial(namespace.run_helm, "template", "pcqa", CHART)
    assert render() == render() and "kind: Secret" not in render()
    secrets = render("--set=credentials.renderOffline=true", "--show-only=templates/secrets.yaml")
    namespace.run_kubectl("create", "--filename=-", input=secrets)
    before = read_secrets(namespace)
    namespace.upgrade_release()
    assert read_secrets(namespace) == before
    assert "kind: Secret" not in namespace.run_helm("get", "all", "pcqa")


def test_extra_names_may_be_ip_addresses(namespace):
    namespace.upgrade_release("--set=tls.extraDnsNames={pcqa.test,192.0.2.7,2001:db8::7}")
    certificate = read_secrets(namespace)["tls"]["tls.crt"].decode()
    names = run_command("openssl", "x509", "-noout", "-ext", "subjectAltName", input=certificate)
    assert "DNS:pcqa.test" in names and "DNS:192" not in names
    assert "IP Address:192.0.2.7" in names and "IP Address:2001:DB8:" in names


@APPLY_MODES
def test_autoscaling_keeps_the_replica_count(namespace, apply_mode):
    def upgrade_and_get_replicas():
        namespace.upgrade_release(apply_mode, "--set=autoscaling.enabled=true")
        return namespace.get_object("deployment", "pcqa")["spec"]["replicas"]

    namespace.upgrade_release(apply_mode, "--set=replicas=8")
    assert [upgrade_and_get_replicas() for _ in range(2)] == [8, 8]
    namespace.run_kubectl("scale", "deployment/pcqa", "--replicas=5")  # As the autoscaler does.
    assert [upgrade_and_get_replicas() for _ in range(2)] == [5, 5]


def test_gpu_and_traffic_policy_reach_their_objects(namespace):
    namespace.upgrade_release("--set=gpu.enabled=true", *VARIANTS["outside callers"])
    pod = namespace.get_object("deployment", "pcqa")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert "--device=cuda" in container["args"]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert namespace.get_object("service", "pcqa")["spec"]["externalTrafficPolicy"] == "Local"


def test_default_pod_serves_clients_configured_from_the_notes(
    namespace, create_pod, data, score_command, results
):
    env = parse_variables(namespace.upgrade_release())
    files = namespace.get_files("secret", "pcqa-client")
    with create_pod().start() as pod:
        assert pod.run_probe("startupProbe") == "SERVING"
        score = functools.partial(pod.run_client, *score_command, data=data)
        assert json.loads(score(env=env, files=files))["results"] == results
        for other_way in (
            {"PCQA_SERVER": "dns:///pcqa-headless:50051"},
            {"PCQA_SERVER": "127.0.0.1:50051", "PCQA_TLS_SERVER_NAME": "pcqa"},
        ):
            score(env=env | other_way, files=files)
        assert "token" in score(env=env, files=files | {"token": b"wrong"}, status=3)
        score(env={"PCQA_SERVER": env["PCQA_SERVER"]}, files={}, status=3)

        pod.terminate()
        wait_until(lambda: pod.run_probe("readinessProbe") == "NOT_SERVING")
        assert pod.process.wait(pod.spec["terminationGracePeriodSeconds"]) == 0


def test_a_running_pod_follows_a_new_name_and_token(namespace, create_pod, data):
    env = parse_variables(namespace.upgrade_release())
    before = namespace.get_files("secret", "pcqa-client")
    with create_pod().start() as pod:
        patch = {"stringData": {"tokens": before["token"].decode() + "\nsecond\n"}}
        namespace.run_kubectl("patch", "secret", "pcqa-tokens", "--patch", json.dumps(patch))
        namespace.upgrade_release("--set=tls.extraDnsNames={pcqa.test}")
        after = namespace.get_files("secret", "pcqa-client")
        assert after == before | {"token": b"second"}

        pod.sync_volumes()
        wait_until(lambda: "tokens changed" in pod.log.read_text())
        for files in (before, after):
            pod.run_client(
                "models", env=env | {"PCQA_SERVER": "pcqa.test:50051"}, files=files, data=data
            )


def test_a_pod_with_the_users_certificates_and_models(namespace, create_pod, data, tmp_path):
    keys = Authority(tmp_path)
    create = functools.partial(namespace.run_kubectl, "create")
    create("secret", "tls", "mine", "--cert", keys.server_cert, "--key", keys.server_key)
    create("secret", "generic", "callers", "--from-file", keys.ca)
    write_model(tmp_path / "mine", description=b"1")
    create("configmap", "models", "--from-file", tmp_path / "mine")
    namespace.upgrade_release(
        "--set=tls.existingSecret=mine,token.enabled=false,clientCaSecret=callers",
        "--set=models.configMap.name=models",
        "--set-string=extraEnv[0].name=PCQA_SERVER_THREADS,extraEnv[0].value=3",
    )
    files = {file.name: file.read_bytes() for file in (keys.ca, keys.client_cert, keys.client_key)}
    env = {"PCQA_SERVER": "localhost:50051", "PCQA_TLS_CA": "/etc/pcqa/ca.crt"}
    own = {"PCQA_TLS_CERT": "/etc/pcqa/client.crt", "PCQA_TLS_KEY": "/etc/pcqa/client.key"}
    with create_pod().start() as pod:
        assert json.loads(pod.log.read_text().splitlines()[0])["threads"] == 3
        assert "mine" in pod.run_client("models", env=env | own, files=files, data=data)
        pod.run_client("models", env=env, files=files, data=data, status=3)


def test_an_insecure_pod_needs_only_its_address(
    namespace, create_pod, data, score_command, results
):
    env = parse_variables(namespace.upgrade_release("--set=allowInsecure=true"))
    with create_pod().start() as pod:
        answer = pod.run_client(*score_command, env=env, files={}, data=data)
    assert json.loads(answer)["results"] == results
