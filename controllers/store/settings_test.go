package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAURLMayEndInASlash(t *testing.T) {
	for address, database := range map[string]int{
		"redis://:p%40ss%2F@store.test:6380":       0,
		"redis://:p%40ss%2F@store.test:6380/":      0,
		"redis://:p%40ss%2F@store.test:6380/2":     2,
		"redis://:p%40ss%2F@store.test:6380/?db=3": 3,
	} {
		settings := Settings{dir: t.TempDir()}
		if err := os.WriteFile(filepath.Join(settings.dir, urlFile), []byte(address), 0o600); err != nil {
			t.Fatal(err)
		}
		options, err := settings.clientOptions()
		if err != nil {
			t.Errorf("%s: %v", address, err)
			continue
		}
		if options.InitAddress[0] != "store.test:6380" || options.Password != "p@ss/" || options.SelectDB != database {
			t.Errorf("%s: got %v, password %q and database %d", address, options.InitAddress, options.Password, options.SelectDB)
		}
	}
}
