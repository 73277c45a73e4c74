// The stand-in's files and programs as .NET code sees them. machine.py has the other side.
using System;
using System.ComponentModel;
using System.Diagnostics;
using System.IO;
using System.Text.Json;

namespace StandIn
{
    public static class Machine
    {
        public static string Root => Environment.GetEnvironmentVariable("STANDIN_ROOT");

        public static readonly DateTime FirstBoot = new DateTime(2025, 1, 1, 0, 0, 0, DateTimeKind.Utc);

        public static long SecondsSinceFirstBoot()
        {
            JsonElement state = Read<JsonElement>("machine");
            return state.GetProperty("boots").GetInt64() * 86400 + state.GetProperty("uptime").GetInt64();
        }

        // File.ReadAllBytes shares a file only with other readers.
        public static byte[] ReadAllBytes(string path)
        {
            if (Read<JsonElement>("machine").GetProperty("faults").TryGetProperty("open_for_writing", out JsonElement open) && RealPath(open.GetString()) == path)
                throw new IOException($"The process cannot access the file '{path}' because it is being used by another process.");
            return File.ReadAllBytes(path);
        }

        public static T Read<T>(string name) => JsonSerializer.Deserialize<T>(File.ReadAllText(Path.Combine(Root, name + ".json")));

        public static void Write<T>(string name, T value)
        {
            string path = Path.Combine(Root, name + ".json"), draft = path + Guid.NewGuid();
            File.WriteAllText(draft, JsonSerializer.Serialize(value));
            File.Move(draft, path, true);
        }

        public static string RealPath(string path) =>
            (path.StartsWith("C:", StringComparison.OrdinalIgnoreCase) ? Root + "/C" + path.Substring(2) : path).Replace('\\', '/');

        // Process.Start: an .exe of the stand-in names the Python function that plays it.
        public static Process Start(ProcessStartInfo info)
        {
            string image = RealPath(info.FileName);
            if (!File.Exists(image)) throw new Win32Exception(2, "The system cannot find the file specified");
            info.Environment["STANDIN_IMAGE"] = image;
            info.Environment["STANDIN_ARGUMENTS"] = info.Arguments;
            info.FileName = Environment.GetEnvironmentVariable("STANDIN_PYTHON");
            info.Arguments = "-S -m windows_standin.programs " + info.Arguments;
            info.WorkingDirectory = RealPath(info.WorkingDirectory);
            return Process.Start(info);
        }

        // A program for the user's desktop; session.py starts it.
        public static void Start(string path)
        {
            if (!File.Exists(RealPath(path))) throw new Win32Exception(2, "The system cannot find the file specified");
            File.AppendAllLines(Path.Combine(Root, "started"), new[] { path });
        }

        // An exit code on Linux has eight bits, so a program leaves its whole one in a file.
        public static int ExitCode(Process process)
        {
            string path = Path.Combine(Root, "exit-" + process.Id);
            return process.ExitCode != 0 && File.Exists(path) ? int.Parse(File.ReadAllText(path)) : process.ExitCode;
        }

        public static void Run(string program, string arguments)
        {
            var info = new ProcessStartInfo(@"C:\Windows\System32\" + program, arguments) { RedirectStandardOutput = true, RedirectStandardError = true };
            using (Process process = Start(info))
            {
                string errors = process.StandardOutput.ReadToEnd() + process.StandardError.ReadToEnd();
                process.WaitForExit();
                if (process.ExitCode != 0) throw new Win32Exception(process.ExitCode, errors);
            }
        }
    }

    // What win_regedit mounts a user's NTUSER.DAT with.
    public class Hive : IDisposable
    {
        readonly string key;
        public Hive(string name, string path) => Machine.Run("reg.exe", $"load {key = @"HKLM\" + name} \"{path}\"");
        public void Dispose() => Machine.Run("reg.exe", "unload " + key);
    }
}
