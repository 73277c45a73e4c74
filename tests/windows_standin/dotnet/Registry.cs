// Microsoft.Win32.Registry over registry.json.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json;
using Microsoft.Win32;

namespace StandIn
{
    public static class Registry
    {
        public static RegistryKey LocalMachine => new RegistryKey("HKLM", true);
        public static RegistryKey Users => new RegistryKey("HKU", true);
        public static RegistryKey CurrentUser => new RegistryKey(@"HKU\" + Environment.GetEnvironmentVariable("STANDIN_SID"), true);
    }

    public class StoredValue
    {
        public string kind { get; set; }
        public JsonElement data { get; set; }
    }

    public class StoredKey
    {
        public bool transient { get; set; }
        public long written { get; set; }
        public Dictionary<string, StoredValue> values { get; set; } = new Dictionary<string, StoredValue>();
    }

    public class RegistryKey : IDisposable
    {
        const StringComparison AnyCase = StringComparison.OrdinalIgnoreCase;
        readonly bool writable;
        public string Name { get; }
        public RegistryKey Handle => this;
        public long Written => Load()[Name].written;

        internal RegistryKey(string name, bool writable) { Name = name; this.writable = writable; }

        static byte[] lastRead = new byte[0];
        static Dictionary<string, StoredKey> lastParsed;

        static Dictionary<string, StoredKey> Load()
        {
            byte[] text = File.ReadAllBytes(Path.Combine(Machine.Root, "registry.json"));
            if (!text.AsSpan().SequenceEqual(lastRead))
                lastParsed = new Dictionary<string, StoredKey>(JsonSerializer.Deserialize<Dictionary<string, StoredKey>>(lastRead = text), StringComparer.OrdinalIgnoreCase);
            return lastParsed;
        }

        void Change(Action<Dictionary<string, StoredKey>> change)
        {
            if (!writable) throw new UnauthorizedAccessException("Cannot write to the registry key.");
            var keys = Load();
            lastRead = new byte[0];
            change(keys);
            Machine.Write("registry", keys);
        }

        string Below(string path) => (Name + @"\" + path).TrimEnd('\\');
        static string Spelt(StoredKey key, string name) => key.values.Keys.FirstOrDefault(known => known.Equals(name ?? "", AnyCase)) ?? name ?? "";
        StoredValue Find(string name) { StoredKey key = Load()[Name]; return key.values.GetValueOrDefault(Spelt(key, name)); }

        public RegistryKey OpenSubKey(string path, bool writable = false) =>
            Load().ContainsKey(Below(path)) ? new RegistryKey(Below(path), writable) : null;

        // As on Windows, missing parents of a volatile key are volatile too, and can have no lasting child.
        public RegistryKey CreateSubKey(string path, bool writable = true, RegistryOptions options = RegistryOptions.None)
        {
            Change(keys =>
            {
                string parent = Name;
                foreach (string part in path.Split('\\'))
                {
                    string child = parent + @"\" + part;
                    if (!keys.ContainsKey(child))
                    {
                        if (!parent.Contains('\\')) throw new IOException("The parameter is incorrect.");
                        if (keys[parent].transient && options != RegistryOptions.Volatile)
                            throw new IOException("Cannot create a stable subkey under a volatile parent key.");
                        keys[child] = new StoredKey { transient = options == RegistryOptions.Volatile };
                    }
                    parent = child;
                }
            });
            return new RegistryKey(Below(path), writable);
        }

        public void DeleteSubKeyTree(string path, bool throwOnMissing) => Change(keys =>
        {
            foreach (string key in keys.Keys.Where(key => (key + @"\").StartsWith(Below(path) + @"\", AnyCase)).ToList())
                keys.Remove(key);
        });

        public string[] GetSubKeyNames() => Load().Keys
            .Where(key => key.StartsWith(Name + @"\", AnyCase)).Select(key => key.Substring(Name.Length + 1))
            .Where(rest => !rest.Contains('\\')).ToArray();

        public string[] GetValueNames() => Load()[Name].values.Keys.ToArray();

        public RegistryValueKind GetValueKind(string name) => Enum.Parse<RegistryValueKind>(Find(name).kind);

        public object GetValue(string name, object fallback = null, RegistryValueOptions options = RegistryValueOptions.None)
        {
            StoredValue value = Find(name);
            switch (value?.kind)
            {
                case null: return fallback;
                case "DWord": return value.data.GetInt32();
                case "QWord": return value.data.GetInt64();
                case "Binary": return value.data.Deserialize<List<byte>>().ToArray();
                case "MultiString": return value.data.Deserialize<string[]>();
                case "ExpandString" when options == RegistryValueOptions.None: return Environment.ExpandEnvironmentVariables(value.data.GetString());
                default: return value.data.GetString();
            }
        }

        public void SetValue(string name, object data, RegistryValueKind kind = RegistryValueKind.String) => Change(keys =>
        {
            keys[Name].written = Machine.SecondsSinceFirstBoot();
            object stored = data is byte[] bytes ? bytes.ToList() : kind == RegistryValueKind.String ? data.ToString() : data;
            keys[Name].values[Spelt(keys[Name], name)] = new StoredValue { kind = kind.ToString(), data = JsonSerializer.SerializeToElement(stored) };
        });

        public void DeleteValue(string name, bool throwOnMissing = true) => Change(keys =>
        {
            if (keys[Name].values.Remove(Spelt(keys[Name], name))) keys[Name].written = Machine.SecondsSinceFirstBoot();
            else if (throwOnMissing) throw new ArgumentException("No value exists with that name.");
        });

        public void Dispose() { }
    }
}
