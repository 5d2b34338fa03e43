package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sourcegraph/conc/pool"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/registry"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	registryLatency = 50 * time.Millisecond
	burstPods       = 1000
	burstClients    = 100
	severalImages   = 5
)

// imageTrial is what the measurements of images share.
type imageTrial struct {
	*Suite
	registry  *registry.Registry
	publisher *registry.Publisher
	floor     *server.Server
	unsigned  workload.Image
}

// Images measures the verification of images, by stile serve and by both commands. It runs cosign
// and kyverno, so its process must be confined to loopback.
func (s *Suite) Images(ctx context.Context) (table Table, err error) {
	table.Title = "Images that a key has signed"
	trial := imageTrial{Suite: s, registry: registry.Start(registryLatency)}
	defer trial.registry.Stop()
	if trial.publisher, err = trial.registry.NewPublisher(ctx, s.Scratch); err != nil {
		return table, err
	}
	if trial.unsigned, err = trial.registry.Push(ctx); err != nil {
		return table, err
	}
	if trial.floor, err = server.Start(ctx, s.Certificate, s.Floor); err != nil {
		return table, err
	}
	defer trial.floor.Stop()

	table.Method = []string{
		fmt.Sprintf("the registry holds back each request for %s", registryLatency),
		"cached: " + serversMethod,
		fmt.Sprintf("medians of %d interleaved rounds of %d reviews", s.Effort.Rounds, s.Effort.Reviews),
		fmt.Sprintf("new: %d clients send the %d Pods", burstClients, burstPods),
		fmt.Sprintf("the time of a Pod is the median of %d interleaved rounds", s.Effort.Starts),
	}
	for _, language := range workload.ImageLanguages {
		rows, err := trial.served(ctx, language)
		for _, row := range rows {
			row.Name = fmt.Sprintf("%s: %s", language, row.Name)
			table.Rows = append(table.Rows, row)
		}
		if err != nil {
			return table, fmt.Errorf("%s: %w", language, err)
		}
	}
	return table, trial.commands(ctx, &table)
}

// imageServer is stile serve with one image policy.
type imageServer struct {
	*imageTrial
	policies    workload.Policies
	stile       *server.Server
	verifierPID int
	caller      *loadgen.Caller
}

func (t *imageTrial) served(ctx context.Context, language workload.ImageLanguage) (rows []Row, err error) {
	s := imageServer{imageTrial: t, policies: language.Policies(t.publisher.PublicKey)}
	if s.stile, err = t.startWith(ctx, string(language), s.policies); err != nil {
		return nil, err
	}
	defer s.stile.Stop()
	s.caller = loadgen.NewCaller(s.stile.URL, t.Certificate.Client)
	defer s.caller.Close()
	if _, err := s.timePod(ctx, workload.Denied, t.unsigned); err != nil {
		return nil, fmt.Errorf("checking that the policy is in force: %w", err)
	}
	children, err := proc.Children(s.stile.PID)
	if err != nil || len(children) != 1 {
		return nil, errors.Join(err, fmt.Errorf("stile has %d child processes, and not one verifier", len(children)))
	}
	s.verifierPID = children[0]

	for _, take := range []func(context.Context) ([]Row, error){s.cached, s.burst, s.several, s.memory} {
		taken, err := take(ctx)
		if err != nil {
			return rows, err
		}
		rows = append(rows, taken...)
	}
	return rows, nil
}

// timePod returns the nanoseconds that one Pod spends in both phases.
func (s *imageServer) timePod(ctx context.Context, want workload.Decision, images ...workload.Image) (float64, error) {
	pods, err := s.Sources.Admissions(1, images...)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	start := time.Now()
	err = s.caller.Admit(ctx, pods[0], want)
	return float64(time.Since(start)), err
}

// cached measures Pods that name a verified image by its digest.
func (s *imageServer) cached(ctx context.Context) (rows []Row, _ error) {
	images, err := s.publisher.Publish(ctx, 1)
	if err != nil {
		return nil, err
	}
	if _, err := s.timePod(ctx, workload.Allowed, images...); err != nil {
		return nil, err
	}
	s.registry.TakeCalls()
	for _, phase := range []workload.Phase{workload.Mutate, workload.Validate} {
		w, err := s.Sources.PinnedImage(s.policies, phase, images[0])
		if err != nil {
			return nil, err
		}
		traffic := s.traffic(s.stile, w)
		traffic.HelperPID = s.verifierPID
		cpu := contest{suite: s.Suite, plan: s.plan(), figure: cpuOf}
		for _, side := range []loadgen.Target{traffic, s.traffic(s.floor, w)} {
			generator, err := s.warmUpTarget(ctx, side)
			if err != nil {
				return nil, err
			}
			cpu.generators = append(cpu.generators, generator)
		}
		row, err := cpu.ratio(ctx, fmt.Sprintf("cached, CPU to %s / floor", phase[1:]), 0, 1, maxCachedImageCPUOverFloor)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return append(rows, AtMost("cached, registry calls", float64(s.registry.TakeCalls().All), "", 0, "")), nil
}

// burst sends many Pods of one new image at once.
func (s *imageServer) burst(ctx context.Context) ([]Row, error) {
	images, err := s.publisher.Publish(ctx, 1)
	if err != nil {
		return nil, err
	}
	pods, err := s.Sources.Admissions(burstPods, images...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	s.registry.TakeCalls()
	start := time.Now()
	callers := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for share := range slices.Chunk(pods, burstPods/burstClients) {
		callers.Go(func(ctx context.Context) error { return s.admitAll(ctx, share) })
	}
	if err := callers.Wait(); err != nil {
		return nil, err
	}
	elapsed, calls := time.Since(start), s.registry.TakeCalls()
	if calls.Signatures == 0 {
		return nil, errors.New("a new image was admitted, and no signature was read")
	}
	name := fmt.Sprintf("%d Pods of a new image, ", burstPods)
	return []Row{
		AtMost(name+"verifications", float64(calls.Signatures), "", maxBurstVerifications, "in "+duration(float64(elapsed))),
		{Name: name + "registry calls", Value: float64(calls.All), Detail: fmt.Sprintf("%d resolve the tag", calls.Tags)},
	}, nil
}

func (s *imageServer) admitAll(ctx context.Context, pods []workload.Admission) error {
	caller := loadgen.NewCaller(s.stile.URL, s.Certificate.Client)
	defer caller.Close()
	for _, pod := range pods {
		if err := caller.Admit(ctx, pod, workload.Allowed); err != nil {
			return err
		}
	}
	return nil
}

// several compares a Pod of several new images with a Pod of one.
func (s *imageServer) several(ctx context.Context) ([]Row, error) {
	row, err := s.confirm(func() (Row, error) {
		unseen, err := s.publisher.Publish(ctx, s.Effort.Starts*(severalImages+1))
		if err != nil {
			return Row{}, err
		}
		nanos, err := measure.TakeTurns(s.Effort.Starts, []int{severalImages, 1}, func(count int) (float64, error) {
			images := unseen[:count]
			unseen = unseen[count:]
			return s.timePod(ctx, workload.Allowed, images...)
		})
		if err != nil {
			return Row{}, err
		}
		return ratioRow(fmt.Sprintf("time, %d new images / 1", severalImages), nanos[0], nanos[1], maxSeveralImagesOverOne), nil
	})
	return []Row{row}, err
}

func (s *imageServer) memory(context.Context) ([]Row, error) {
	stile, stileErr := proc.ReadMemory(s.stile.PID)
	verifier, verifierErr := proc.ReadMemory(s.verifierPID)
	return []Row{
		{Name: "resident memory of stile", Value: stile.Resident, Unit: " MiB"},
		{Name: "resident memory of stile-verifier", Value: verifier.Resident, Unit: " MiB"},
	}, errors.Join(stileErr, verifierErr)
}
