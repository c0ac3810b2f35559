/*
 * pipeline.cu
 *		Runs a filter's slices on several streams.
 */
#include "cuda/pipeline/pipeline.cuh"

namespace gj
{

constexpr uint32_t MAX_CAPACITY = 4 << 20;

/* Below this, a slice's launches would take longer than its work if the estimate were too low. */
constexpr uint32_t USEFUL_CAPACITY = 256 << 10;

/* How many candidates a lane holds. Too few is safe: a full slice stops, and the next goes on. */
static uint32_t
choose_capacity(const Context &context, const Filter &filter, double expected, size_t result_bytes)
{
	double lanes = lane_count(context);
	double wanted =
		std::max<double>(2 * (expected + filter.expected_surplus()) / lanes, USEFUL_CAPACITY);

	wanted = std::min({wanted, double(MAX_CAPACITY), 32.0 * gj_run_batch_rows(context.run),
					   context.room() / 2 / lanes / (sizeof(Candidate) + result_bytes)});
	return std::max(uint32_t(wanted), filter.least_capacity());
}

Pipeline::Pipeline(Context &context, Filter &filter, double expected_candidates,
				   size_t result_bytes)
	: context(context), filter(filter),
	  capacity(choose_capacity(context, filter, expected_candidates, result_bytes))
{
	for (int lane = 0; lane < lane_count(context); lane++)
		lanes.emplace_back(new Lane{Array<Candidate>(context, capacity),
									Array<char>(context, capacity * result_bytes),
									Array<Tally>(context, 1),
									{},
									false});
}

namespace
{

/* Advances the run by the share of its probe rows and of the build's tiles that a pass covers. */
class Odometer
{
  public:
	Odometer(const Context &context, const Filter &filter, const Pass &pass)
		: run(context.run), filter(filter),
		  weight(pass.sure == Sure::COUNT_ALONE
					 ? 0
					 : (1.0 / pass.every - (pass.except != 0 ? 1.0 / pass.except : 0)) *
						   std::min(filter.probe().count(), pass.front) /
						   double(context.join.probe.count))
	{
	}

	/* Reports progress, but seldom, since share_done() may cost a copy from the device. */
	void update(const Stream &stream)
	{
		if (gj_now() - asked < SECONDS_BETWEEN)
			return;
		asked = gj_now();
		reach(filter.share_done(stream));
	}

	void reach(double share)
	{
		gj_run_advance(run, weight * (share - reached));
		reached = share;
	}

  private:
	static constexpr double SECONDS_BETWEEN = 0.1;

	GjRun *const run;
	const Filter &filter;
	const double weight;
	double asked = gj_now();
	double reached = 0;
};

} // namespace

void
Pipeline::run(const Pass &pass, uint32_t *counts, const Recheck &recheck, const Drain &drain)
{
	Odometer odometer(context, filter, pass);

	filter.begin(pass);
	context.begin_phase(GJ_PHASE_MATCH);
	for (bool busy = true; busy;)
	{
		busy = false;
		for (size_t index = 0; index < lanes.size(); index++)
		{
			Lane &lane = *lanes[index];
			Findings findings = {lane.candidates, capacity, lane.tally, counts};

			if (lane.busy)
			{
				Tally tally = lane.stream.read(findings.tally);

				filter.finish(index, tally, capacity);
				odometer.update(lane.stream);
				gj_run_count(context.run, tally.looked_at, tally.rechecks, 0);
				if (tally.reserved > capacity)
					gj_run_count_suspension(context.run);
				if (drain)
					drain(lane.stream, tally, lane.results);
			}
			context.stop_if_asked();
			GJ_CUDA(cudaMemsetAsync(lane.tally, 0, sizeof(Tally), lane.stream));
			lane.busy = filter.start(index, lane.stream, findings);
			if (lane.busy && recheck)
				recheck(lane.stream, findings, lane.results);
			busy |= lane.busy;
		}
	}
	odometer.reach(1);
}

} // namespace gj
