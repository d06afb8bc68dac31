// Command imagearchive packs a folder as a one-layer Linux image, in the archive format that
// docker load, kind load image-archive, ctr images import and crane push read.
package main

import (
	"archive/tar"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	log.SetFlags(0)
	config := v1.ConfigFile{OS: "linux", RootFS: v1.RootFS{Type: "layers"}}
	reference := flag.String("name", "", "the image's name:tag")
	root := flag.String("root", "", "the folder that becomes the image's file system")
	output := flag.String("output", "image.tar", "the archive to write")
	flag.StringVar(&config.Architecture, "arch", runtime.GOARCH, "the architecture of the programs in the folder")
	flag.StringVar(&config.Config.User, "user", "", "the user that containers run as")
	flag.Func("entrypoint", "a word of the entry point; repeatable", appendTo(&config.Config.Entrypoint))
	flag.Func("env", "a NAME=value variable; repeatable", appendTo(&config.Config.Env))
	flag.Parse()

	if err := write(*output, *reference, *root, &config); err != nil {
		log.Fatalf("imagearchive: %v", err)
	}
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func write(output, reference, root string, config *v1.ConfigFile) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return fmt.Errorf("image name %q: %w", reference, err)
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return pack(root), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return fmt.Errorf("packing %q: %w", root, err)
	}
	image, err := mutate.ConfigFile(empty.Image, config)
	if err != nil {
		return err
	}
	image, err = mutate.AppendLayers(image, layer)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(output, tag, image)
}

// pack streams a folder as a tar file.
func pack(root string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		archive := tar.NewWriter(writer)
		err := archive.AddFS(os.DirFS(root))
		if err == nil {
			err = archive.Close()
		}
		writer.CloseWithError(err)
	}()
	return reader
}
