package harness

import "k8s.io/client-go/tools/clientcmd"

// WriteAdminKubeconfig writes an administrator's kubeconfig whose current namespace is the given one.
func (c *Cluster) WriteAdminKubeconfig(path, namespace string) error {
	config, err := clientcmd.Load(c.env.KubeConfig)
	if err != nil {
		return err
	}
	config.Contexts[config.CurrentContext].Namespace = namespace
	return clientcmd.WriteToFile(*config, path)
}
