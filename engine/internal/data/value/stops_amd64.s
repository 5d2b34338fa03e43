//go:build !purego

#include "textflag.h"

// SPREAD fills a vector with the byte that pattern repeats.
#define SPREAD(pattern, vector) \
	MOVQ       $pattern, AX; \
	MOVQ       AX, vector;   \
	PUNPCKLQDQ vector, vector

// func markChunks(marks, text []byte)
TEXT ·markChunks(SB), NOSPLIT, $0-48
	MOVQ marks_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	SHRQ $4, CX
	JZ   done
	SPREAD(0x2222222222222222, X4) // quotes
	SPREAD(0x5c5c5c5c5c5c5c5c, X5) // backslashes
	SPREAD(0x2020202020202020, X6) // spaces

chunk:
	MOVOU (SI), X0
	MOVO  X0, X1
	MOVO  X6, X2

	// The comparison is signed, so the bytes outside ASCII are below a space too.
	PCMPGTB  X0, X2
	PCMPEQB  X4, X0
	PCMPEQB  X5, X1
	POR      X1, X0
	POR      X2, X0
	PMOVMSKB X0, AX
	MOVW     AX, (DI)
	ADDQ     $16, SI
	ADDQ     $2, DI
	DECQ     CX
	JNZ      chunk

done:
	RET
