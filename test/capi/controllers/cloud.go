package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capierrors "sigs.k8s.io/cluster-api/errors"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	vmKind    = "Amazonec2Machine"
	finalizer = "wrangler.cattle.io/machine-provision-remove"
	// jobTime is how long it takes to create a VM, and to delete one.
	jobTime = 2 * time.Second
	// joinsAt is the age at which a VM that will sicken joins. A real one takes minutes, and a pause has
	// to reach Cluster API before then.
	joinsAt = 20 * time.Second
)

// cloud plays EC2, and the controllers of Rancher that report on its VMs. A VM's image decides its fate.
type cloud struct {
	client.Client
	refused, hanging, sickening string
}

func (c *cloud) addTo(mgr ctrl.Manager) error {
	c.Client = mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).For(newVM().Unstructured).WithOptions(sideBySide).Complete(c)
}

// Reconcile makes one move, so that a watch sees every stage.
func (c *cloud) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	vm := newVM()
	if err := c.Get(ctx, request.NamespacedName, vm.Unstructured); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	machine, err := util.GetOwnerMachine(ctx, c, metav1.ObjectMeta{Namespace: vm.GetNamespace(), OwnerReferences: vm.GetOwnerReferences()})
	if machine == nil {
		return ctrl.Result{RequeueAfter: time.Second}, client.IgnoreNotFound(err)
	}
	before := vm.DeepCopy()
	pause, err := c.move(ctx, vm, machine)
	if err == nil && pause <= 0 {
		err = c.Patch(ctx, vm.Unstructured, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	return ctrl.Result{RequeueAfter: max(pause, 0)}, client.IgnoreNotFound(err)
}

// move changes the VM's object, or else says how long its job has yet to run.
func (c *cloud) move(ctx context.Context, vm vm, machine *clusterv1.Machine) (time.Duration, error) {
	created, deleted := vm.condition("CreateJob"), vm.GetDeletionTimestamp()
	server := fmt.Sprintf("server [%s/%s] of kind (%s) for machine %s in infrastructure provider", vm.GetNamespace(), vm.GetName(), vmKind, machine.Name)
	switch {
	case created == "" && deleted == nil:
		controllerutil.AddFinalizer(vm, finalizer)
		vm.setCondition("CreateJob", "Unknown", "", "creating machine provision job")
		vm.setCondition("Ready", "False", "", "creating "+server)
	case created == "Unknown": // not even a deletion interrupts this job
		if left := time.Until(vm.GetCreationTimestamp().Add(jobTime)); left > 0 {
			return left, nil
		}
		c.endCreation(vm, server)
	case deleted != nil && vm.condition("DeleteJob") == "":
		vm.setCondition("DeleteJob", "Unknown", "", "creating machine deletion job")
		vm.setCondition("Ready", "False", "", "deleting "+server)
		vm.set("", "status", "failureReason")
		vm.set("", "status", "failureMessage")
	case deleted != nil:
		if left := time.Until(deleted.Add(jobTime)); left > 0 {
			return left, nil
		}
		controllerutil.RemoveFinalizer(vm, finalizer)
		return 0, client.IgnoreNotFound(c.Delete(ctx, nodeOf(vm)))
	case created == "False":
		return 0, c.Delete(ctx, machine)
	default:
		return c.runNode(ctx, vm, machine)
	}
	return 0, nil
}

// runNode lets a VM that exists join its cluster, and sicken, as its image has it.
func (c *cloud) runNode(ctx context.Context, vm vm, machine *clusterv1.Machine) (time.Duration, error) {
	image, age, node := vm.text("spec", "ami"), time.Since(vm.GetCreationTimestamp().Time), nodeOf(vm)
	switch {
	case image == c.hanging:
	case image == c.sickening && age < joinsAt:
		return joinsAt - age, nil
	case vm.text("spec", "providerID") == "":
		vm.set(node.Spec.ProviderID, "spec", "providerID")
		return 0, client.IgnoreAlreadyExists(c.Create(ctx, node))
	case image == c.sickening:
		if counted, err := c.counted(ctx, machine); !counted {
			return time.Second, err
		}
		healthy := node.DeepCopy()
		node.Status.Conditions[0].Status = corev1.ConditionFalse
		return 0, c.Status().Patch(ctx, node, client.StrategicMergeFrom(healthy))
	}
	return 0, nil
}

// counted reports whether a new machine has been healthy for long enough to cost an old one, however slow
// the controllers are: its deployment has seen it available beside the others, or has removed one.
func (c *cloud) counted(ctx context.Context, machine *clusterv1.Machine) (bool, error) {
	var deployment clusterv1.MachineDeployment
	if err := c.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Labels[clusterv1.MachineDeploymentNameLabel]}, &deployment); err != nil {
		return false, err
	}
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	return machine.Status.NodeRef.IsDefined() && status.AvailableReplicas != nil && status.Replicas != nil &&
		(*status.AvailableReplicas > wanted || *status.Replicas <= wanted), nil
}

func (c *cloud) endCreation(vm vm, server string) {
	status, reason, message := "True", "", ""
	if image := vm.text("spec", "ami"); image == c.refused {
		words := fmt.Sprintf("InvalidAMIID.NotFound: The image id '[%s]' does not exist", image)
		status, reason = "False", string(capierrors.CreateMachineError)
		message = fmt.Sprintf("failed creating %s: %s: %s", server, reason, words)
		vm.set(reason, "status", "failureReason")
		vm.set(words, "status", "failureMessage")
	}
	vm.set(status == "True", "status", "initialization", "provisioned")
	vm.setCondition("CreateJob", status, reason, message)
	vm.setCondition("Ready", status, reason, message)
}

func nodeOf(vm vm) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: vm.GetName()},
		Spec:       corev1.NodeSpec{ProviderID: "rke2://" + vm.GetName()},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
			{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
		}},
	}
}
