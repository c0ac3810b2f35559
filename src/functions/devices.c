/*
 * devices.c
 *		gpujoin_devices(), which lists the CPU and the GPUs as the engine sees them.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "client/job.h"

PG_FUNCTION_INFO_V1(gpujoin_devices);

Datum
gpujoin_devices(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	GjDeviceInfo devices[GJ_MAX_DEVICES];
	int count = gj_list_devices(devices);

	InitMaterializedSRF(fcinfo, 0);
	for (const GjDeviceInfo *device = devices; device < devices + count; device++)
	{
		Datum values[] = {
			CStringGetTextDatum(gj_device_names[device->kind]),
			CStringGetTextDatum(device->name),
			BoolGetDatum(device->usable),
			Int32GetDatum(device->units),
			CStringGetTextDatum(
				psprintf("%d.%d", device->capability / 10, device->capability % 10)),
			Int64GetDatum(device->memory_bytes),
			CStringGetTextDatum(device->reason),
		};
		bool nulls[] = {
			false,
			device->name[0] == '\0',
			false,
			device->units == 0,
			device->capability == 0,
			device->memory_bytes == 0,
			device->reason[0] == '\0',
		};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
