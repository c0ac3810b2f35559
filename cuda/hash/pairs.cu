/*
 * pairs.cu
 *		Gives the pairs kernel slices and result buffers, and publishes what it wrote.
 *
 * Two slices take turns, so that the link between host and GPU stays busy while one's buffers are
 * changed. The match rate so far sizes a slice to its buffers. If they fill up, it is resumed.
 *
 * A kernel that writes about as much as it reads gets less of the link than two copies do. So the
 * slices of such a probe are copied both ways, if there are enough of them to overlap.
 */
#include "cuda/hash/pairs.cuh"

#include <cmath>

namespace gj
{

constexpr size_t MOST_TILES = SLICE_ROWS / (BLOCK * MAX_ROWS_PER_THREAD) + MAX_PIECES;

/* Fewer rows than this would leave much of the GPU idle, and are little to read twice. */
constexpr size_t USEFUL_ROWS = 64 << 10;

/* A factor on the estimated pairs, in sizing slices and counting buffers. */
constexpr double MARGIN = 1.05;

/* A copied slice is small, as nothing overlaps the first one's way in or the last one's way out. */
constexpr int COPIED_OUTPUTS = 2;
constexpr int LEAST_COPIED_SLICES = 4;

PairMatcher::Lane::Lane(HashTable &table)
	: share(table.share.run, table.job.spec->device_memory_limit, table.bytes_used),
	  tally(share, 1),
	  progress(share, std::min(MOST_TILES, table.link.stage_bytes / sizeof(uint64_t)))
{
}

std::unique_ptr<PairMatcher::Lane>
PairMatcher::take_lane()
{
	std::unique_lock<std::mutex> guard(lock);

	if (idle_lanes.empty())
	{
		guard.unlock();
		return std::make_unique<Lane>(table);
	}

	std::unique_ptr<Lane> lane = std::move(idle_lanes.back());

	idle_lanes.pop_back();
	return lane;
}

/* One of a probe's two slices, with the buffers that it is writing. */
class PairMatcher::Turn
{
  public:
	Turn(PairMatcher &matcher, GjRun *run, uint32_t most_per_row)
		: matcher(matcher), table(matcher.table), run(run), pair_bytes(table.layout.result_bytes),
		  pass{{},      table.layout, table.view,
			   {},      most_per_row, table.uses(GJ_TECHNIQUE_RESULT_CACHE),
			   nullptr, nullptr}
	{
	}
	Turn(const Turn &) = delete;

	/* After a failure, a kernel may still be using the probe's buffers and these. */
	~Turn()
	{
		if (lane != nullptr)
			GJ_WATCHED(cudaStreamSynchronize(lane->share.stream));
		publish(0);
	}

	/* Finishes the launch in hand, if any, and starts another. False if there is none to start. */
	bool advance(Feed &feed)
	{
		bool resumes = buffer_count > 0 && collect();

		if (gj_run_stopped(run))
			throw Stopped();
		if (resumes)
			start(MAX_OUTPUTS);
		else if (!feed.done())
			start_next_slice(feed);
		return buffer_count > 0;
	}

	void give_lane_back()
	{
		std::lock_guard<std::mutex> guard(matcher.lock);

		if (lane != nullptr)
			matcher.idle_lanes.push_back(std::move(lane));
	}

  private:
	bool suits_copies(const Feed &feed, double pairs_per_row) const
	{
		double written_per_read = pairs_per_row * double(pair_bytes) / double(feed.record_bytes());
		int64_t slice_capacity = COPIED_OUTPUTS * gj_run_batch_rows(run);

		return written_per_read > 0.6 && written_per_read < 1.7 &&
			   pairs_per_row * double(feed.all_rows()) >= LEAST_COPIED_SLICES * slice_capacity &&
			   table.link.stage_bytes >= 2 * slice_capacity * pair_bytes;
	}

	void start_next_slice(Feed &feed)
	{
		double pairs_per_row = matcher.pairs_per_row;

		copied = suits_copies(feed, pairs_per_row);

		double outputs = copied ? COPIED_OUTPUTS : MAX_OUTPUTS;
		double buffers_per_row = MARGIN * pairs_per_row / double(gj_run_batch_rows(run));
		double rows = outputs / std::max(buffers_per_row, outputs / SLICE_ROWS);

		/* A short last slice would have nothing to overlap its launch with. */
		size_t slices = ceil_div(feed.rows_left(), size_t(rows) + 1);
		size_t even_rows = ceil_div(feed.rows_left(), slices) + ALIGNED_ROWS;

		if (lane == nullptr)
			lane = matcher.take_lane();
		pass.tally = lane->tally;
		pass.progress = lane->progress;
		pass.slice = feed.next(lane->share, lane->input_stage, std::max(even_rows, USEFUL_ROWS),
							   lane->progress.size(), copied);
		slice_pairs = 0;
		GJ_CUDA(cudaMemsetAsync(pass.progress, 0, pass.slice.tiles * sizeof(uint64_t),
								lane->share.stream));
		start(
			int(std::clamp<double>(std::ceil(pass.slice.rows * buffers_per_row), 1, MAX_OUTPUTS)));
	}

	void start(int buffers_wanted)
	{
		Output &output = pass.output;

		staged = copied;
		while (buffer_count < buffers_wanted)
		{
			GjBuffer *buffer = gj_run_acquire(run);

			if (buffer == nullptr)
				throw Stopped();
			buffers[buffer_count] = buffer;
			output.buffers[buffer_count] = reinterpret_cast<uint32_t *>(table.link.map(buffer));
			staged |= output.buffers[buffer_count++] == nullptr;
		}
		output.buffer_rows = uint32_t(gj_run_batch_rows(run));
		if (staged)
			divert_to_stage();
		output.capacity = output.buffer_rows * buffer_count;
		GJ_CUDA(cudaMemsetAsync(pass.tally, 0, sizeof(PairTally), lane->share.stream));
		launch_pairs(lane->share.stream, pass);
	}

	void divert_to_stage()
	{
		size_t words = table.link.stage_bytes / sizeof(uint32_t);
		size_t pair_words = pair_bytes / sizeof(uint32_t);
		Output &output = pass.output;

		if (lane->output_stage.size() == 0)
			lane->output_stage = Array<uint32_t>(lane->share, words);
		output.buffer_rows =
			std::min<size_t>(output.buffer_rows, words / pair_words / buffer_count);
		for (int i = 0; i < buffer_count; i++)
			output.buffers[i] = lane->output_stage + size_t(i) * output.buffer_rows * pair_words;
	}

	/* Waits for the launch, and publishes its pairs. Returns whether the slice has more. */
	bool collect()
	{
		const Stream &stream = lane->share.stream;

		/* A consumer that waits for these pairs leaves its core idle. */
		auto core_is_spare = [&] { return gj_run_starved(run); };
		PairTally tally = stream.read(pass.tally, core_is_spare);
		size_t pairs = std::min<size_t>(tally.reserved, pass.output.capacity);

		for (int i = 0; staged && rows_in(i, pairs) > 0; i++)
			GJ_CUDA(cudaMemcpyAsync(buffers[i]->memory, pass.output.buffers[i],
									rows_in(i, pairs) * pair_bytes, cudaMemcpyDeviceToHost,
									stream));
		if (staged)
			stream.wait_eagerly(core_is_spare);
		publish(pairs);
		gj_run_count(run, 0, 0, int64_t(pairs));

		slice_pairs += double(pairs);
		if (tally.unfinished)
			gj_run_count_suspension(run);
		else
			matcher.pairs_per_row = slice_pairs / pass.slice.rows;
		return tally.unfinished;
	}

	size_t rows_in(int buffer, size_t pairs) const
	{
		size_t before = size_t(buffer) * pass.output.buffer_rows;

		return pairs > before ? std::min<size_t>(pairs - before, pass.output.buffer_rows) : 0;
	}

	void publish(size_t pairs)
	{
		for (int i = 0; i < buffer_count; i++)
			gj_run_publish(run, buffers[i], int64_t(rows_in(i, pairs)));
		buffer_count = 0;
	}

	PairMatcher &matcher;
	const HashTable &table;
	GjRun *const run;
	const size_t pair_bytes;
	PairPass pass;
	std::unique_ptr<Lane> lane;
	GjBuffer *buffers[MAX_OUTPUTS];
	int buffer_count = 0;
	bool copied = false; /* the slice and its pairs are both copied, by choice */
	bool staged = false; /* the pairs go through device memory, for whatever reason */
	double slice_pairs = 0;
};

void
PairMatcher::probe(GjRun *run, const GjRows &rows, uint32_t most_per_row)
{
	Feed feed(table.link, rows, table.layout.record_words[GJ_SIDE_PROBE]);
	Turn turns[] = {{*this, run, most_per_row}, {*this, run, most_per_row}};

	for (bool busy = true; busy;)
	{
		busy = turns[0].advance(feed);
		busy |= turns[1].advance(feed);
	}
	for (Turn &turn : turns)
		turn.give_lane_back();
}

} // namespace gj
