/*
 * publish.cu
 *		Copies results into the buffers of the run.
 */
#include "cuda/pipeline/publish.cuh"

namespace gj
{

void
publish(const Context &context, const Stream &stream, const void *rows, size_t count)
{
	size_t row_bytes = gj_result_bytes(context.join.kind);

	for (size_t done = 0, batch; done < count; done += batch)
	{
		GjBuffer *buffer = gj_run_acquire(context.run);
		cudaError_t error;

		if (buffer == nullptr)
			throw Stopped();
		batch = std::min<size_t>(count - done, gj_run_next_batch_rows(context.run));
		gj_gpu_pin(buffer);
		Watch watch(false);

		error = cudaMemcpyAsync(buffer->memory, static_cast<const char *>(rows) + done * row_bytes,
								batch * row_bytes, cudaMemcpyDeviceToHost, stream);
		if (error == cudaSuccess)
			error = cudaStreamSynchronize(stream);
		gj_run_publish(context.run, buffer, error == cudaSuccess ? batch : 0);
		check(error, "cudaMemcpyAsync");
	}
}

} // namespace gj
