package commands

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func newDisarmCommand() *cobra.Command {
	return onInstallation(&cobra.Command{
		Use:   "disarm",
		Short: "Remove Stile's webhooks, and keep them off until 'stile arm'",
		Long: `Disarm is for an emergency: no policy is enforced afterwards. It needs only the
API server, so it works while Stile is down.`,
		Example: "  stile disarm --namespace stile-system",
	}, func(ctx context.Context, client *kube.Client, target registration.Target) (string, error) {
		// In an emergency, a wrong --namespace must not leave the webhooks to come back.
		namespace, err := registration.Locate(ctx, client, target)
		target.Namespace = cmp.Or(namespace, target.Namespace)
		said := fmt.Sprintf("Stile is disarmed: no policy is enforced until 'stile arm --namespace %s --name %s'.", target.Namespace, target.Name)
		if namespace == "" && err == nil {
			said = fmt.Sprintf("No webhook was registered under the name %q. If you expected one, check --name.\n%s", target.Name, said)
		}
		return said, registration.Disarm(ctx, client, target)
	})
}

func newArmCommand() *cobra.Command {
	return onInstallation(&cobra.Command{
		Use:     "arm",
		Short:   "Let Stile register its webhooks again",
		Example: "  stile arm --namespace stile-system",
	}, func(ctx context.Context, client *kube.Client, target registration.Target) (string, error) {
		if wasDisarmed, err := registration.Arm(ctx, client, target); !wasDisarmed || err != nil {
			return "Stile was not disarmed.", err
		}
		return "Stile is armed: its leader will register the webhooks.", nil
	})
}

func onInstallation(command *cobra.Command, do func(context.Context, *kube.Client, registration.Target) (said string, err error)) *cobra.Command {
	var connection connectionFlags
	var installation installationFlags
	connection.register(command.Flags())
	installation.register(command.Flags())
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := installation.check(); err != nil {
			return err
		}
		client, err := connection.connect()
		if err != nil {
			return err
		}
		said, err := do(command.Context(), client, installation.target())
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), said)
		}
		return err
	}
	return command
}
