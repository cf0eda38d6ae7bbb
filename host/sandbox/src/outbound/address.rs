//! Restricts wildcard grants to public addresses. The filter is in the client's DNS resolver, so it applies to the
//! addresses that are connected to, which prevents DNS rebinding.

use crate::policy::Resolver;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// The addresses that a request may connect to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum AddressFilter {
    AllowAll,
    PublicOnly,
}

impl AddressFilter {
    pub fn is_allowed(self, address: IpAddr) -> bool {
        self == Self::AllowAll || is_public(address)
    }
}

/// A host name resolved only to non-public addresses. Contains one of them.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address")]
pub struct NonPublicAddressError(pub IpAddr);

pub struct FilteringResolver {
    /// `None` selects the system resolver.
    pub custom_resolver: Option<Resolver>,
    pub filter: AddressFilter,
}

impl Resolve for FilteringResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let custom_resolver = self.custom_resolver.clone();
        let filter = self.filter;
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = match custom_resolver {
                Some(resolver) => resolver(name.as_str())?.into_iter().map(|ip| (ip, 0).into()).collect(),
                None => tokio::net::lookup_host((name.as_str(), 0)).await?.collect(),
            };
            let (allowed, denied): (Vec<_>, Vec<_>) = addresses
                .into_iter()
                .partition(|address| filter.is_allowed(address.ip()));
            match denied.last() {
                Some(address) if allowed.is_empty() => Err(NonPublicAddressError(address.ip()).into()),
                _ => Ok(Box::new(allowed.into_iter()) as Addrs),
            }
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // 0.0.0.0/8; multicast and reserved; carrier-grade NAT; IETF protocol assignments; benchmarking.
    let is_special_purpose = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    let is_local = address.is_loopback() || address.is_private() || address.is_link_local();
    !is_special_purpose && !is_local && !address.is_documentation()
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 addresses are routed to the IPv4 address that they embed.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        // IETF protocol assignments, which include Teredo; documentation.
        [0x2001, ..0x200 | 0xdb8, ..] => false,
        [first_segment, ..] => (0x2000..0x3fff).contains(&first_segment),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;
    use std::sync::Arc;

    /// Returns the `addresses` that pass `PublicOnly`, or `None` if resolution fails. No connection is opened.
    fn filter_addresses(addresses: &str) -> Option<Vec<String>> {
        let addresses: Vec<IpAddr> = addresses.split(' ').map(|address| address.parse().unwrap()).collect();
        let resolver = FilteringResolver {
            custom_resolver: Some(Arc::new(move |_| Ok(addresses.clone()))),
            filter: AddressFilter::PublicOnly,
        };
        let result = resolver.resolve("a.test".parse().unwrap()).now_or_never().unwrap();
        Some(result.ok()?.map(|address| address.ip().to_string()).collect())
    }

    #[test]
    fn filter_removes_non_public_addresses() {
        let non_public = "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 \
            100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 fe80::1 fec0::1 fd00::1 \
            ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101::1 2001::1 192.0.0.1 192.0.2.1 203.0.113.1 2001:db8::1";
        assert_eq!(filter_addresses(non_public), None);
    }

    #[test]
    fn filter_retains_public_addresses_of_a_mixed_result() {
        let public = "172.32.0.1 100.128.0.1 2600::1 64:ff9b::ac20:1";
        let retained = filter_addresses(&format!("127.0.0.1 {public} 10.0.0.1")).unwrap();
        assert_eq!(retained.join(" "), public);
    }
}
