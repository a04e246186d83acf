package provision

import (
	"cmp"
	"fmt"
	"time"
)

// condition is written out by Cluster API and by Rancher with different names for its time.
type condition struct{ kind, status, reason, message string }

func truth(holds bool) string {
	if holds {
		return "True"
	}
	return "False"
}

func (c condition) named(kind string) condition {
	c.kind = kind
	return c
}

func (c condition) object(timeField string, at time.Time) Object {
	object := Object{"type": c.kind, "status": c.status}
	if !at.IsZero() {
		object[timeField] = at.UTC().Format(time.RFC3339)
	}
	if c.reason != "" {
		object["reason"] = c.reason
	}
	if c.message != "" {
		object["message"] = c.message
	}
	return object
}

func conditions(timeField string, at time.Time, all ...condition) []Object {
	objects := make([]Object, len(all))
	for i, c := range all {
		objects[i] = c.object(timeField, at)
	}
	return objects
}

const (
	transitionTime = "lastTransitionTime"
	updateTime     = "lastUpdateTime"
)

// deploymentStatus has a phase that says Running in the middle of a roll, as the real one does.
func (v view) deploymentStatus() Object {
	c := v.counts
	_, unavailable := v.acting.limits()
	status := Object{"replicas": c.replicas, "readyReplicas": c.available, "availableReplicas": c.available}
	all := []condition{{kind: "Available", status: truth(c.available >= c.desired-unavailable)}}
	have := c.available
	if v.version == V1Beta2 {
		have, status["upToDateReplicas"] = c.replicas, c.upToDate
		all = append(all,
			condition{kind: "RollingOut", status: truth(c.upToDate < c.replicas)},
			condition{kind: "MachinesUpToDate", status: truth(c.upToDate == c.replicas)},
			condition{kind: "MachinesReady", status: truth(c.available == c.replicas)},
			condition{kind: "Paused", status: truth(v.acting.Paused)})
	} else {
		status["updatedReplicas"], status["unavailableReplicas"] = c.upToDate, c.replicas-c.available
		all = append(all, all[0].named("Ready"))
	}
	status["phase"] = [...]string{"ScalingUp", "Running", "ScalingDown"}[1+cmp.Compare(have, c.desired)]
	status["conditions"] = conditions(transitionTime, time.Time{}, all...)
	return status
}

func (m machine) phase(version Version) string {
	switch {
	case m.doomed:
		return "Deleting"
	case m.stage == refused && version == V1Beta1:
		return "Failed"
	case m.joined():
		return "Running"
	}
	return "Provisioning"
}

// jobs gives the conditions of a driver machine. Once it is being deleted, only createJob has the
// cloud's words.
func (v view) jobs(s set, m machine) (createJob, ready condition) {
	driver := m.driverRef(s)
	server := fmt.Sprintf("server [%s/%s] of kind (%s) for machine %s in infrastructure provider", v.Spec.Namespace, driver.Name, driver.Kind, m.name)
	switch {
	case m.stage == creating:
		return condition{"CreateJob", "Unknown", "", "creating " + server}, condition{"Ready", "False", "", "creating " + server}
	case m.fate.Outcome == Refuse:
		createJob = condition{"CreateJob", "False", createError, "failed creating " + server + ": CreateError: " + m.fate.Message}
	default:
		createJob = condition{kind: "CreateJob", status: "True"}
	}
	switch m.stage {
	case removing:
		return createJob, condition{"Ready", "False", "", "deleting " + server}
	case undeletable:
		return createJob, condition{"Ready", "False", deleteError, "failed deleting " + server + ": DeleteError: " + m.stuck}
	default:
		return createJob, createJob.named("Ready")
	}
}

// These are the values of Cluster API's constants CreateMachineError and DeleteMachineError.
const (
	createError = "CreateError"
	deleteError = "DeleteError"
)

func (m machine) addFailure(status Object, ready condition) Object {
	if ready.reason != "" {
		status["failureReason"], status["failureMessage"] = ready.reason, cmp.Or(m.stuck, m.fate.Message)
	}
	return status
}

func (v view) driverStatus(s set, m machine) Object {
	createJob, ready := v.jobs(s, m)
	all := []condition{createJob, ready}
	switch m.stage {
	case removing:
		all = append(all, condition{"DeleteJob", "Unknown", "", ready.message})
	case undeletable:
		all = append(all, ready.named("DeleteJob"))
	default:
	}
	return m.addFailure(Object{"ready": createJob.status == "True", "conditions": conditions(updateTime, m.since, all...)}, ready)
}

func (m machine) nodeHealthy() condition {
	switch m.health {
	case Well:
		return condition{kind: "NodeHealthy", status: "True"}
	case Sick:
		return condition{"NodeHealthy", "False", "NodeNotHealthy", "Node condition Ready is False: the kubelet is not ready"}
	case Dead:
		return condition{"NodeHealthy", "Unknown", "NodeHealthUnknown", "Kubelet stopped posting node status"}
	}
	return condition{"NodeHealthy", "Unknown", "InspectionFailed", "Waiting for the machine to report spec.providerID"}
}

func (v view) machineStatus(s set, m machine) Object {
	createJob, ready := v.jobs(s, m)
	status := Object{"phase": m.phase(v.version)}
	node, all := m.nodeHealthy(), []condition{ready.named("InfrastructureReady")}
	if m.joined() {
		status["nodeRef"] = Object{"name": m.name}
		all = append(all, condition{kind: "Reconciled", status: "True"})
	} else if m.stage == joining {
		all = append(all, condition{"Reconciled", "Unknown", "Waiting", "waiting for agent to check in and apply initial plan"})
	}
	if v.version == V1Beta2 {
		status["initialization"] = Object{"infrastructureProvisioned": createJob.status == "True"}
		all = append(all,
			condition{kind: "Ready", status: truth(m.available())},
			condition{kind: "Available", status: truth(m.available())},
			condition{kind: "UpToDate", status: truth(s.template.same(v.counted))},
			condition{kind: "Deleting", status: truth(m.doomed)})
	} else {
		if !m.joined() {
			node = condition{"NodeHealthy", "False", "WaitingForNodeRef", ""}
		}
		// Ready ignores the node here.
		status["infrastructureReady"], all = createJob.status == "True", append(all, ready)
		m.addFailure(status, ready)
	}
	status["conditions"] = append(conditions(transitionTime, m.since, all...), node.object(transitionTime, cmp.Or(m.healthSince, m.since)))
	return status
}

// ClusterStatus is what Rancher says of a provisioning cluster. It is comparable.
type ClusterStatus struct {
	Generation int64
	// Rendered is false before the first render, and Failure is why the last one failed.
	Rendered bool
	Failure  string
	// Updating is set while a machine of any pool comes or goes. Ready never returns to false.
	Updating, Ready bool
}

// Object gives the status as the cluster holds it.
func (s ClusterStatus) Object(namespace string) Object {
	updated := condition{kind: "Updated", status: "True"}
	if s.Updating || !s.Ready {
		updated = condition{"Updated", "Unknown", "Waiting", "waiting for machines to be created, configured or deleted"}
	}
	all := []condition{updated, updated.named("Ready")}
	if s.Failure != "" {
		all = append(all, condition{"RKECluster", "False", "Error", s.Failure})
	} else if s.Rendered {
		all = append(all, condition{kind: "RKECluster", status: "True"})
	}
	return Object{
		"fleetWorkspaceName": namespace, "observedGeneration": s.Generation, "ready": s.Ready,
		"conditions": conditions(updateTime, time.Time{}, all...),
	}
}
