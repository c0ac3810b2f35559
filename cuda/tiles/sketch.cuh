/*
 * sketch.cuh
 *		A scan's first pass, which multiplies the bytes of engine/bounds/sketch.h.
 *
 * The pass takes the place of the tile kernel of halves. A sieve then tries each pair that it let
 * through on the halves, which is several times cheaper than a recheck.
 */
#pragma once

#include "cuda/tiles/operands.cuh"

namespace gj
{

/* Makes the sketches that the context's plan asks for, laid out for a kernel. */
TileImages make_sketches(Context &context, const TileKernel &kernel, const TileKernel &of_halves,
						 const TileImages &halves);

/* What the tile kernel of halves would have been given. */
struct Sieve
{
	Operands probe;
	Operands build;
	const float *probe_constants;
	const float *build_constants;
	Findings findings;
};

/* Replaces the candidates that halves rule out by padding, in long runs. */
void sieve(const Context &context, const Stream &stream, Sieve job);

/*
 * Keeps count of what the first pass has saved, in candidates to sieve. A pass that is in debt
 * rests, and a small part of what it could save meanwhile pays for another try.
 */
class SketchAccount
{
  public:
	explicit SketchAccount(double worth) : worth(worth) {}

	bool pays() const { return credit > 0; }

	void note_pass(double looked_at, double survivors)
	{
		if (looked_at > 0)
			add(looked_at * worth - survivors);
	}

	void note_rest(double looked_at) { note_pass(looked_at * RESTING_SHARE, 0); }

  private:
	static constexpr double MOST_CREDIT = 8e6;
	static constexpr double RESTING_SHARE = 0.05;

	/* Probes that add at the same time may lose one's amount, which does no harm. */
	void add(double amount) { credit = std::min(credit + amount, MOST_CREDIT); }

	const double worth;
	std::atomic<double> credit{MOST_CREDIT / 8};
};

} // namespace gj
