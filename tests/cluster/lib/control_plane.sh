#!/usr/bin/env bash
# Kubernetes's control plane, in the test's own network namespace.
# shellcheck disable=SC2154 # checks.sh sets $work

# The first address of the services' range, so that pods reach the API without kube-proxy.
api_address=10.96.0.1

write_credentials() {
  local token
  token=$(openssl rand -hex 16)
  mkdir "$work/pki"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=api \
    -addext "subjectAltName=IP:$api_address" -keyout "$work/pki/key" -out "$work/pki/cert" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$work/pki/tokens"
  install -m 600 /dev/stdin "$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
users: [{name: admin, user: {token: $token}}]
clusters:
  - name: test
    cluster:
      server: https://$api_address
      certificate-authority-data: $(base64 -w0 "$work/pki/cert")
END
}

start_api_server() {
  ip address add $api_address/32 dev lo
  write_credentials
  start etcd etcd --data-dir "$work/etcd" --logger zap --log-level warn
  start api-server kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address $api_address --secure-port 443 --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file "$work/pki/cert" --tls-private-key-file "$work/pki/key" \
    --token-auth-file "$work/pki/tokens" --authorization-mode RBAC \
    --service-account-issuer https://$api_address --service-account-key-file "$work/pki/cert" \
    --service-account-signing-key-file "$work/pki/key" --endpoint-reconciler-type none \
    --kubelet-preferred-address-types InternalIP --enable-priority-and-fairness=false
}

api_server_is_ready() { curl -fsS --cacert "$work/pki/cert" https://$api_address/readyz; }

# With no leases to lose and a node that may be silent for an hour, load alone fails nothing.
start_controllers() {
  local common=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
  local controllers=daemonset,job,garbagecollector,nodelifecycle,serviceaccount,root-ca-cert-publisher
  start scheduler kube-scheduler "${common[@]}"
  start controllers kube-controller-manager "${common[@]}" --controllers $controllers \
    --root-ca-file "$work/pki/cert" --node-monitor-grace-period 1h --node-startup-grace-period 1h
}
