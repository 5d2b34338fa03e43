package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/tools/internal/archive"
	"github.com/stile-policy/stile/tools/internal/chart"
	"github.com/stile-policy/stile/tools/internal/image"
	"github.com/stile-policy/stile/tools/internal/program"
)

const (
	stilePackage      = "./webhook/cmd/stile"
	verifierPackage   = "./webhook/cmd/stile-verifier"
	playgroundPackage = "./playground/cmd/stile-playground"
	chartsFolder      = "webhook/chart"
	siteFolder        = "dist/playground"
)

type release struct {
	version, commit string
	time            time.Time
	image           name.Tag
	platforms       []program.Platform
	builder         program.Builder
	dir             string
}

func (r release) write(ctx context.Context) error {
	site, err := archive.ReadTree(os.DirFS(siteFolder), "playground")
	if err != nil {
		return fmt.Errorf("reading %s, which `make playground` writes: %w", siteFolder, err)
	}
	chartFiles, err := chart.Stamp(os.DirFS(path.Join(chartsFolder, chart.Name)), r.version, r.image.String())
	if err != nil {
		return err
	}
	// stile embeds the chart, and `stile manifests` must name the same image as the packaged one.
	for _, file := range chartFiles {
		file.Name = path.Join(chartsFolder, file.Name)
		r.builder.Overlay = append(r.builder.Overlay, file)
	}

	out := output{time: r.time, files: map[string][]byte{}}
	if err := out.pack(chart.Name+"-"+r.version+".tgz", archive.TarGzip, chartFiles); err != nil {
		return err
	}
	if err := out.pack("stile-playground_"+r.version+"_site.tar.gz", archive.TarGzip, site); err != nil {
		return err
	}
	var variants []image.Variant
	for _, platform := range r.platforms {
		fmt.Println("building for", platform)
		programs, licenses, err := r.addPrograms(ctx, &out, platform, stilePackage, verifierPackage)
		if err != nil {
			return err
		}
		if platform.OS == "linux" {
			variants = append(variants, image.Variant{Arch: platform.Arch, Programs: programs, Licenses: licenses})
		}
		if _, _, err := r.addPrograms(ctx, &out, platform, playgroundPackage); err != nil {
			return err
		}
	}
	if len(variants) > 0 {
		if err := r.addImage(ctx, &out, variants); err != nil {
			return err
		}
	}
	return out.replace(r.dir)
}

// addPrograms builds programs into one archive, which has the name of the first, and returns what it packed.
func (r release) addPrograms(ctx context.Context, out *output, platform program.Platform, mainPackages ...string) (executables, licenses []archive.File, err error) {
	for _, mainPackage := range mainPackages {
		executable, err := r.builder.Build(ctx, mainPackage, platform)
		if err != nil {
			return nil, nil, err
		}
		executables = append(executables, executable)
	}
	if licenses, err = r.builder.Licenses(ctx, platform, mainPackages...); err != nil {
		return nil, nil, err
	}
	extension, format := "tar.gz", archive.TarGzip
	if platform.IsWindows() {
		extension, format = "zip", archive.Zip
	}
	file := fmt.Sprintf("%s_%s_%s_%s.%s", path.Base(mainPackages[0]), r.version, platform.OS, platform.Arch, extension)
	return executables, licenses, out.pack(file, format, slices.Concat(executables, licenses))
}

func (r release) addImage(ctx context.Context, out *output, variants []image.Variant) error {
	goRoot, err := r.builder.GoRoot(ctx)
	if err != nil {
		return err
	}
	base, err := image.Base(goRoot)
	if err != nil {
		return err
	}
	content, err := image.Spec{Tag: r.image, Commit: r.commit, Created: r.time, Base: base, Variants: variants}.Archive()
	if err != nil {
		return fmt.Errorf("making the image: %w", err)
	}
	out.files["stile_"+r.version+"_image.tar"] = content
	return nil
}
