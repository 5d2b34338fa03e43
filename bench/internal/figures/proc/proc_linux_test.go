package proc

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCPUAgreesWithRusage(t *testing.T) {
	before, err := CPU(os.Getpid())
	require.NoError(t, err)
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	after, err := CPU(os.Getpid())
	require.NoError(t, err)

	const tick = 10 * time.Millisecond
	used := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	assert.Positive(t, before)
	assert.LessOrEqual(t, before, used+tick)
	assert.GreaterOrEqual(t, after, used-tick)
}

func TestPeakOutlastsTheMemory(t *testing.T) {
	block, err := syscall.Mmap(-1, 0, 64<<20, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_POPULATE)
	require.NoError(t, err)
	holding, err := ReadMemory(os.Getpid())
	require.NoError(t, err)
	require.NoError(t, syscall.Munmap(block))
	released, err := ReadMemory(os.Getpid())
	require.NoError(t, err)

	assert.InDelta(t, 64, holding.Resident-released.Resident, 8)
	assert.InDelta(t, holding.Resident, released.Peak, 8)
}

func TestChildrenAreThoseThatRun(t *testing.T) {
	child := exec.CommandContext(t.Context(), "cat")
	input, err := child.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	children, err := Children(os.Getpid())
	require.NoError(t, err)
	assert.Equal(t, []int{child.Process.Pid}, children)

	require.NoError(t, input.Close())
	require.NoError(t, child.Wait())
	children, err = Children(os.Getpid())
	require.NoError(t, err)
	assert.Empty(t, children)
}
