// Runs a small CUDA kernel on the only visible GPU, and checks the result. This is the Windows counterpart of
// module_utils/cuda/kernel.py, and it prints the same lines. The C# compiler that comes with Windows takes C# 5.
using System;
using System.IO;
using System.Runtime.InteropServices;

public static class KernelTest
{
    const string Driver = "nvcuda.dll";
    // These constants come from cuda.h.
    const int ComputeMode = 20, Prohibited = 2, ExclusiveProcess = 3, DeviceUnavailable = 46, InvalidDevice = 101;

    [DllImport(Driver)] static extern int cuGetErrorName(int code, out IntPtr name);
    [DllImport(Driver)] static extern int cuInit(int flags);
    [DllImport(Driver)] static extern int cuDeviceGetCount(out int count);
    [DllImport(Driver)] static extern int cuDeviceGet(out int device, int index);
    [DllImport(Driver)] static extern int cuDeviceGetUuid([Out] byte[] uuid, int device);
    [DllImport(Driver)] static extern int cuDeviceGetAttribute(out int value, int attribute, int device);
    [DllImport(Driver)] static extern int cuCtxCreate_v2(out IntPtr context, int flags, int device);
    [DllImport(Driver)] static extern int cuCtxSynchronize();
    [DllImport(Driver)] static extern int cuCtxDestroy_v2(IntPtr context);
    [DllImport(Driver)] static extern int cuModuleLoadData(out IntPtr module, string ptx);
    [DllImport(Driver)] static extern int cuModuleGetFunction(out IntPtr function, IntPtr module, string name);
    [DllImport(Driver)] static extern int cuMemAlloc_v2(out long memory, IntPtr size);
    [DllImport(Driver)] static extern int cuMemcpyHtoD_v2(long memory, uint[] values, IntPtr size);
    [DllImport(Driver)] static extern int cuMemcpyDtoH_v2([Out] uint[] values, long memory, IntPtr size);
    [DllImport(Driver)]
    static extern int cuLaunchKernel(IntPtr function, int gridX, int gridY, int gridZ, int blockX, int blockY, int blockZ,
        int sharedMemory, IntPtr stream, IntPtr[] parameters, IntPtr extra);

    class Stop : Exception
    {
        public string Outcome = "failed";
        public int Code;
        public Stop(string detail) : base(detail) { }
    }

    static void Call(string name, Func<int> function)
    {
        Console.WriteLine("\ncalling: " + name);
        int code = function();
        if (code == 0) return;
        IntPtr text;
        string error = cuGetErrorName(code, out text) == 0 ? Marshal.PtrToStringAnsi(text) + " (" + code + ")" : "error " + code;
        throw new Stop(name + " returned " + error) { Code = code };
    }

    static int FindDevice(string asked)
    {
        int count = 0, device = 0;
        byte[] uuid = new byte[16];
        Call("cuInit", () => cuInit(0));
        Call("cuDeviceGetCount", () => cuDeviceGetCount(out count));
        if (count != 1) throw new Stop("cuDeviceGetCount found " + count + " devices instead of one");
        Call("cuDeviceGet", () => cuDeviceGet(out device, 0));
        Call("cuDeviceGetUuid", () => cuDeviceGetUuid(uuid, device));
        string found = BitConverter.ToString(uuid).Replace("-", "").ToLowerInvariant();
        if ("gpu" + found != asked.Replace("-", "").ToLowerInvariant()) throw new Stop("cuDeviceGetUuid found another device, " + found);
        return device;
    }

    static IntPtr CreateContext(int device)
    {
        int mode = 0;
        IntPtr context = IntPtr.Zero;
        Call("cuDeviceGetAttribute", () => cuDeviceGetAttribute(out mode, ComputeMode, device));
        try { Call("cuCtxCreate", () => cuCtxCreate_v2(out context, 0, device)); }
        catch (Stop error)
        {
            if (mode == ExclusiveProcess && (error.Code == DeviceUnavailable || error.Code == InvalidDevice))
                throw new Stop(error.Message + ": another process has the GPU in exclusive mode") { Outcome = "busy" };
            if (mode == Prohibited) throw new Stop(error.Message + ": the compute mode is prohibited");
            throw;
        }
        return context;
    }

    static uint[] Compute(string ptx, int blocks, int threads, uint[] values)
    {
        IntPtr module = IntPtr.Zero, function = IntPtr.Zero, size = (IntPtr)(4 * values.Length), parameter = Marshal.AllocHGlobal(8);
        long memory = 0;
        uint[] results = new uint[values.Length];
        Call("cuModuleLoadData", () => cuModuleLoadData(out module, ptx));
        Call("cuModuleGetFunction", () => cuModuleGetFunction(out function, module, "mix"));
        Call("cuMemAlloc", () => cuMemAlloc_v2(out memory, size));
        Call("cuMemcpyHtoD", () => cuMemcpyHtoD_v2(memory, values, size));
        Marshal.WriteInt64(parameter, memory);
        Call("cuLaunchKernel", () => cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, IntPtr.Zero, new[] { parameter }, IntPtr.Zero));
        Call("cuCtxSynchronize", cuCtxSynchronize);
        Call("cuMemcpyDtoH", () => cuMemcpyDtoH_v2(results, memory, size));
        return results;
    }

    static void Test(string ptx, int blocks, int threads, uint factor)
    {
        IntPtr context = CreateContext(FindDevice(Environment.GetEnvironmentVariable("CUDA_VISIBLE_DEVICES")));
        uint[] values = new uint[blocks * threads];
        Random random = new Random();
        for (int i = 0; i < values.Length; i++) values[i] = (uint)random.Next();
        uint[] results = Compute(ptx, blocks, threads, values);
        int wrong = 0;
        for (uint i = 0; i < values.Length; i++) wrong += results[i] == unchecked(values[i] * factor + i) ? 0 : 1;
        if (wrong > 0) throw new Stop("the kernel ran without a CUDA error, but " + wrong + " of its " + values.Length + " results are wrong");
        Call("cuCtxDestroy", () => cuCtxDestroy_v2(context));
    }

    // The arguments are the PTX file, the number of blocks, the number of threads, and the kernel's factor.
    public static void Main(string[] arguments)
    {
        try
        {
            Test(File.ReadAllText(arguments[0]), int.Parse(arguments[1]), int.Parse(arguments[2]), uint.Parse(arguments[3]));
            Console.WriteLine("\npassed: a kernel ran and gave the right result");
        }
        catch (Stop stop) { Console.WriteLine("\n" + stop.Outcome + ": " + stop.Message); }
        catch (DllNotFoundException) { Console.WriteLine("\nfailed: " + Driver + " can't be loaded"); }
        catch (EntryPointNotFoundException error) { Console.WriteLine("\nfailed: " + Driver + " is too old: " + error.Message); }
    }
}
