package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/tools/internal/program"
)

// earliestTime is the first that a zip file can hold.
var earliestTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// parseFlags finds every mistake that it can, because the builds take minutes.
func parseFlags(args []string) (release, error) {
	var r release
	flags := flag.NewFlagSet("dist", flag.ExitOnError)
	flags.StringVar(&r.version, "version", "", "the release's semantic `VERSION`")
	flags.StringVar(&r.commit, "commit", "unknown", "the commit's `ID`")
	flags.StringVar(&r.dir, "output", "dist", "the `FOLDER` to write to")
	flags.StringVar(&r.builder.Go, "go", "go", "the go `COMMAND`")
	flags.StringVar(&r.builder.LinkerFlags, "ldflags", "", "the linker's `FLAGS`, which set what stile version prints")
	flags.BoolVar(&r.builder.TrimPath, "trimpath", true, "keep this machine's paths out; without it, the build shares the cache of go build")
	seconds := flags.Int64("time", 0, "the time of every file, in `SECONDS` since 1970")
	repository := flags.String("image", "stile", "the image's `NAME`, without a tag")
	platforms := flags.String("platforms", "", "a `LIST` of OS/ARCH, separated by spaces")
	if err := flags.Parse(args); err != nil {
		return r, err
	}

	// Helm needs a semantic version, and an image's tag cannot have a plus sign.
	if version, err := semver.Parse(r.version); err != nil || len(version.Build) > 0 {
		return r, fmt.Errorf("the version %q is not like 1.2.3 or 1.2.3-rc.1", r.version)
	}
	var err error
	if r.image, err = name.NewTag(*repository + ":" + r.version); err != nil {
		return r, fmt.Errorf("the image's name: %w", err)
	}
	r.time = time.Unix(max(*seconds, earliestTime.Unix()), 0).UTC()
	for text := range strings.FieldsSeq(*platforms) {
		platform, err := program.ParsePlatform(text)
		if err != nil {
			return r, err
		}
		if !slices.Contains(r.platforms, platform) {
			r.platforms = append(r.platforms, platform)
		}
	}
	if len(r.platforms) == 0 {
		return r, errors.New("there is no platform")
	}
	return r, nil
}
